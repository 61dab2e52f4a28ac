"""The dialog layer: the welcome, the commands, and asking the brain."""
