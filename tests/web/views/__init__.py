"""The page in a browser. This is a package so that its files can share their fixtures."""
