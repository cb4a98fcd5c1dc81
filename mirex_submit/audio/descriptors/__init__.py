"""The descriptors of Table 1 in Wack et al. (2009), one block per file.

Each block's function maps the name of each of its descriptors in `audio.schema.TABLE1` to a scalar, a series (frames,)
or several series (parts, frames).
"""

from mirex_submit.datatypes.features import Floats

DescriptorValues = dict[str, Floats | float]
