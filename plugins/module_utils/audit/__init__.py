"""The host's side of the DAG audit: parsing the folder, reading its sources, and trying a patch on a copy."""
