"""The count step: sufficient statistics, which add and subtract, and the bottom-k sample of rows."""
