"""The job of airflow_mwaa_ignore: the same checked .airflowignore, in an environment's bucket."""

from __future__ import annotations

from .. import aws, worker
from ..errors import ToolkitError
from ..install.location import Location
from ..probes.ignore import IGNORE_FILE
from ..process import Json
from .ignore import plan_ignore
from .mwaa import Environment, client
from .mwaa_copy import NoLocalAirflow, download_dags, local_python, stand_in


def tune_mwaa_ignore(location: Location, request: Json) -> Json:
    environment = Environment(client("mwaa", request), request["name"])
    key = environment.dags_prefix + IGNORE_FILE
    path = f"s3://{environment.bucket}/{key}"
    try:
        python = local_python(location, environment)
    except NoLocalAirflow as lack:
        if request["patterns"] or request["apply_proposals"] or request["syntax"]:
            raise ToolkitError(f"Checking {path} {lack}. Without one, only the low_cpu profile is available.") from None
        return {"path": path, "summary": [f"{path} was not checked: that {lack}."]}
    s3 = client("s3", request)
    with stand_in(location, environment, python) as local:
        etags = download_dags(s3, environment, str(local.dags_dir))
        result = worker.run(local, plan_ignore, {**request, "path": path})
    text = result.pop("text")
    if result["changed"] and not request["check_mode"]:
        # Fails if someone has changed the file since it was copied.
        condition = {"IfMatch": etags[IGNORE_FILE]} if IGNORE_FILE in etags else {"IfNoneMatch": "*"}
        with aws.explained(f"Could not write {path}"):
            s3.put_object(Bucket=environment.bucket, Key=key, Body=text.encode(), **condition)
    return result
