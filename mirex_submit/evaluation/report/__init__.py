"""The terminal ranking, results.json, the HTML report, and its tables and figures as files."""
