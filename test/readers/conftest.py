from support.commands import command, convert  # noqa: F401
