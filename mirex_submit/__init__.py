"""Music classification from MIREX list files, for audio and MIDI. docs/python.md describes the public names."""

import lazy_loader

__version__ = "0.2.0"

# The names in __init__.pyi are imported at first use, so that the command starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
