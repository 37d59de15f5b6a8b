"""Finds an Airflow install and reads its settings, without importing Airflow."""
