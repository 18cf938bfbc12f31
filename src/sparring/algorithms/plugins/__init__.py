"""What the plug-ins of every algorithm share."""
