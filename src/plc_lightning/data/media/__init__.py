"""The kinds of input that an encoder reads: one file each, behind the protocol in `medium.py`."""
