"""All that the bot writes on GitHub: the answer first, the rest folded, and no one's text left live."""
