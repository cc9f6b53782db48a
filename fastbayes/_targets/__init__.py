"""Check and encode Y, in each of its forms, and turn predictions back into that form."""
