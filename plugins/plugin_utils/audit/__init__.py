"""The controller's side of the DAG audit: findings, the patch and the reports."""
