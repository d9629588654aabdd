"""The deployments: a form for the audit, each stage and a validation, and one for each study file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..flows.naming import in_own_folder, resolved, study_name
from ..flows.options.validation import Settings, Validation
from ..flows.study import Study
from ..flows.study_file import load_settings
from ..kernels.errors import InputError
from ..tasks.home import folder, secret
from ..tasks.outputs.folder import folder_name

FORM = "holdsup"
STUDY_TAG = "holdsup-study"
_FORM_TAG = "holdsup-form"
_OWNER_TAG = "holdsup-owner-"


def load_studies(paths: Sequence[Path]) -> dict[str, Settings]:
    """By deployment name. A folder stands for its YAML files. Each study gets its own output folder."""
    files = [file for path in paths for file in (sorted(path.glob("*.y*ml")) if path.is_dir() else [path])]
    folder("prefect")  # Prefect warns on import if it has no home.
    studies: dict[str, Settings] = {}
    for file in files:
        study = load_settings(file)
        if not (study.data or study.query):
            raise InputError(f"The study {file} names no table. Set `data` or `query` in it.")
        _schedule(study, file)
        if isinstance(study, Validation) and not study.name:
            study = study.model_copy(update={"name": file.stem})
        name = folder_name(study_name(study))
        if "out" not in study.model_fields_set:
            study = in_own_folder(study)
        study = resolved(study)
        if name in studies or name == FORM:
            raise InputError(f"The name {name!r} of the study {file} is taken. Give it a `name` of its own.")
        if any(other.out == study.out for other in studies.values()):
            raise InputError(f"The study {file} would overwrite another's outputs. Give it its own `out`.")
        studies[name] = study
    return studies


def deployments(studies: dict[str, Settings], pool: str | None, **options: Any) -> list[Any]:
    """The deployments to register. Those of this owner whose files are no longer given are paused.

    The owner is the work pool, or else this home. A name that another owner has gets a suffix.
    """
    from prefect import get_client
    from prefect.client.schemas.filters import DeploymentFilter, DeploymentFilterTags
    from prefect.types.entrypoint import EntrypointType

    from .flows import FLOWS

    owner = pool or secret("owner")[:8]
    own_tag = f"{_OWNER_TAG}{owner}"
    with get_client(sync_client=True) as client:
        tagged = DeploymentFilter(tags=DeploymentFilterTags(any_=[STUDY_TAG, _FORM_TAG]))
        known = []
        while page := client.read_deployments(deployment_filter=tagged, offset=len(known)):
            known += page
        # One with no owner's tag is from before there were any.
        others = [d for d in known if own_tag not in d.tags and any(t.startswith(_OWNER_TAG) for t in d.tags)]
        taken = {deployment.name for deployment in others}
        names = {name: f"{name} ({owner})" if name in taken else name for name in (FORM, *studies)}
        for deployment in known:
            mine = own_tag in deployment.tags or (pool and deployment.work_pool_name == pool)
            if mine and deployment.name not in names.values():
                client.pause_deployment(deployment.id)

    options |= {"entrypoint_type": EntrypointType.MODULE_PATH, "paused": False, "work_pool_name": pool}
    # The form shows a box for `data` only if it has a value, and the schema lacks the usual learners.
    usual = Study.model_validate({"target": "", "data": ""})
    blanks = dict.fromkeys(FLOWS, usual.model_dump(mode="json", include={"data", "learners"}))
    blanks["validate"] = {"data": ""}
    found = [
        flow.to_deployment(
            names[FORM], parameters={"study": blanks[name]}, tags=[_FORM_TAG, own_tag], **options
        )
        for name, flow in FLOWS.items()
    ]
    for name, study in studies.items():
        parameters = {"study": study.model_dump(mode="json")}
        schedules = _schedule(study, name)
        found.append(
            FLOWS["validate" if isinstance(study, Validation) else "audit"].to_deployment(
                names[name], parameters=parameters, schedules=schedules, tags=[STUDY_TAG, own_tag], **options
            )
        )
    return found


def _schedule(study: Settings, source: object) -> list[Any]:
    from prefect.client.schemas.schedules import CronSchedule
    from pydantic import ValidationError

    try:
        return [CronSchedule(cron=study.schedule, timezone=study.timezone)] if study.schedule else []
    except ValidationError as error:
        wrong = "`timezone`" if error.errors()[0]["loc"][0] == "timezone" else "`schedule`"
        raise InputError(
            f"{wrong} in {source} is not valid. Write it as 0 6 * * 1, in a zone such as Europe/Paris."
        ) from None
