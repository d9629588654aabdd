"""A deployment's schedules, and what holdsup pauses. Whatever was added or paused in Prefect stays so."""

from typing import Any

from ..flows.options.validation import Settings
from ..kernels.errors import InputError

OWNER_TAG = "holdsup-owner-"
_FROM_FILE = "study-file"
_RESUME_TAG = "holdsup-stopped"


def from_file(study: Settings, source: object) -> Any:
    """The study's own schedule, if it has one."""
    from prefect.client.schemas.schedules import CronSchedule
    from pydantic import ValidationError

    try:
        return CronSchedule(cron=study.schedule, timezone=study.timezone) if study.schedule else None
    except ValidationError as error:
        wrong = "`timezone`" if error.errors()[0]["loc"][0] == "timezone" else "`schedule`"
        raise InputError(
            f"{wrong} in {source} is not valid. Write it as 0 6 * * 1, in a zone such as Europe/Paris."
        ) from None


def carried_over(client: Any, known: Any, wanted: Any) -> dict[str, Any]:
    """The `schedules` and `paused` of a deployment, which is `known` if it was registered before.

    `wanted` is its file's schedule. One that the file no longer has is deleted.
    """
    from prefect.client.schemas.actions import DeploymentScheduleCreate as Schedule

    kept, active = [], True
    for own in known.schedules if known else ():
        if not _is_from_file(own, known):
            kept.append(
                Schedule(
                    **{name: getattr(own, name) for name in ("schedule", "active", "slug", "parameters")}
                )
            )
        elif wanted:
            active = own.active
        else:
            client.delete_deployment_schedule(known.id, own.id)
    kept += [Schedule(schedule=wanted, active=active, slug=_FROM_FILE)] if wanted else []
    return {"schedules": kept, "paused": bool(known) and _paused_in_prefect(known)}


def _is_from_file(own: Any, deployment: Any) -> bool:
    """Version 0.1 gave it no slug, and had its cron line among the parameters."""
    line = deployment.parameters.get("study", {}).get("schedule")
    unnamed = own.slug is None and line and getattr(own.schedule, "cron", "").split() == line.split()
    return own.slug == _FROM_FILE or bool(unnamed)


def _paused_in_prefect(deployment: Any) -> bool:
    """Version 0.1 paused them all when it stopped, and gave none an owner's tag."""
    owned = any(tag.startswith(OWNER_TAG) for tag in deployment.tags)
    return deployment.paused and owned and _RESUME_TAG not in deployment.tags


def pause(client: Any, deployment: Any) -> None:
    """Until it is next served."""
    from prefect.client.schemas.actions import DeploymentUpdate

    if not deployment.paused:
        client.update_deployment(deployment.id, DeploymentUpdate(tags=[*deployment.tags, _RESUME_TAG]))
        client.pause_deployment(deployment.id)


def served(deployments: list[Any], tag: str) -> dict[str, str]:
    """When each runs that is served and has the tag or a schedule, as in `runs at 0 6 * * 1 (UTC)`."""
    shown = [own for own in deployments if _RESUME_TAG not in own.tags and (tag in own.tags or own.schedules)]
    return {own.name: _in_words(own) for own in sorted(shown, key=lambda own: own.name)}


def _in_words(deployment: Any) -> str:
    active, paused = [], []
    for own in sorted(deployment.schedules, key=lambda own: _when(own.schedule)):
        (active if own.active and not deployment.paused else paused).append(_when(own.schedule))
    parts = [f"runs {' and '.join(active)}"] if active else []
    parts += (
        [f"is paused in Prefect, and does not run {' or '.join(paused)}"] if paused and not active else []
    )
    parts += [f"but not {' or '.join(paused)}, which is paused in Prefect"] if paused and active else []
    return ", ".join(parts) or "has no schedule"


def _when(schedule: Any) -> str:
    if hasattr(schedule, "interval"):
        return f"every {schedule.interval}".removesuffix(", 0:00:00")
    line = f"at {schedule.cron}" if hasattr(schedule, "cron") else f"by the rule {schedule.rrule}"
    return f"{' '.join(line.split())} ({schedule.timezone or 'UTC'})"
