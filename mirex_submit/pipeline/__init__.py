"""Runs validated requests by connecting the stages. Numerical code belongs in the stages."""
