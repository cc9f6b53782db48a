"""The steps of `own_data.py`."""
