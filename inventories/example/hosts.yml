---
airflow:
  children:
    workers:
      hosts:
        worker1.example.com:
        worker2.example.com:
    # The last host of an install trims its database and keeps its archive.
    schedulers:
      hosts:
        scheduler.example.com:
