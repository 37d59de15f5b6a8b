from ansible_collections.airflow_ops.toolkit.plugins.plugin_utils.audit.action import ActionModule

__all__ = ["ActionModule"]
