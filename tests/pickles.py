from pathlib import Path


class TouchesAFile:
    """Unpickling this makes `path`."""

    def __init__(self, path):
        self.path = Path(path)

    def __reduce__(self):
        return Path.touch, (self.path,)
