"""The errors that users see. Each message is one line that names the bad value."""


class QuatGpuError(Exception):
    """Base of every error that this package raises on purpose."""


class SettingsError(QuatGpuError, ValueError):
    """A setting is unknown, has a bad value, or contradicts another."""


class InputError(QuatGpuError, ValueError):
    """An array, message type or file cannot be used."""


class OutputError(QuatGpuError):
    """A result cannot be written."""


class DeviceError(QuatGpuError, RuntimeError):
    """A compute device cannot be opened, or has failed."""
