"""Everything that is fitted to training clips: one system per file, listed in systems.py."""
