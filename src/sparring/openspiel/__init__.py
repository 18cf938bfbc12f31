"""OpenSpiel's games behind our interfaces."""
