from ansible_collections.airflow_ops.toolkit.plugins.plugin_utils.once_per_install import ActionModule

__all__ = ["ActionModule"]
