"""Questions that only Airflow can answer. The one package that imports it, and only inside functions."""
