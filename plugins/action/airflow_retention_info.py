from ansible_collections.airflow_ops.toolkit.plugins.plugin_utils.action import ActionModule

__all__ = ["ActionModule"]
