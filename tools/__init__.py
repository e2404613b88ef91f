"""The command lines and the xDSL plug-in."""
