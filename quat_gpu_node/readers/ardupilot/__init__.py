"""ArduPilot's logs. pymavlink defines their messages, which are found and decoded here as whole columns."""
