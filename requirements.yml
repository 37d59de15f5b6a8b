---
# The collection needs nothing beyond ansible-core.
collections: []
