"""All that knows of older formats. The rest of the package knows only today's."""
