"""The black box of a study that has a model of its own."""

from holdsup.flows.context import Context
from holdsup.flows.learners import black_box, check_learners
from holdsup.flows.prepare import prepare
from holdsup.flows.study import Study
from holdsup.kernels.sample.features import encode
from holdsup.tasks.cache.store import load, put
from holdsup.tasks.saved_model import from_python, placeholder


def explained(frame, model, *, as_file=False, **settings):
    """The audit's black box, and its predictions for the whole frame. A file gives no pandas types."""
    place = model if isinstance(model, str) else placeholder(model)
    with from_python(model, None if as_file else frame):
        prepared = prepare(frame, Study(target="y", model=place, **settings))
        check_learners(prepared.study, prepared.train)
        context = Context(prepared.study, put(prepared.train), prepared.summary)
        box = load(black_box(context, context.train))
    return box, box.predict(encode(frame, prepared.train.features))
