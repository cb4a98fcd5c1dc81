"""Builds a MIREX submission. The scripts in bin/ also use environment.sh and install.py."""
