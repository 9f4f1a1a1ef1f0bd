"""How to reach each screen from the list of runs. A step is a key, or words to type."""

from textual.widgets import Input

from mad_eval.store import Store


class Typed(str):
    pass


def opening(run):
    return ("slash", Typed(run), "enter", "enter")


async def _progress(user):
    with Store() as store:
        user.app.follow(store.run("halted").id)
    await user.settle()


async def _tiny_debate(user):
    await user.fill("method", "mad")
    await user.fill("panel", "tiny")


SCENES = {
    "runs": (),
    "help": ("question_mark",),
    "resume": ("end", "up", "up", "r"),
    "new_run": ("n", _tiny_debate, Typed("arith"), "enter"),
    "add_model": ("n", _tiny_debate, "ctrl+n", Typed("./my-model"), "enter"),
    "progress": (_progress,),
    "ask": ("a", _tiny_debate, Typed("Why is the sky blue?")),
    "debates": ("enter",),
    "filter": ("enter", "f"),
    "replay": ("enter", "enter", "right"),
    "changes": (*opening("awkward"), "d"),
    "awkward": (*opening("awkward"), "t", "c"),
    "prompt": (*opening("awkward"), "right", "p"),
    "tokens": ("enter", "enter", "l"),
    "chess": opening("chess"),
    "compare": ("c",),
    "plots": ("c", "2"),
    "routes": ("c", "3"),
    "differences": ("c", "down", "d"),
    "threshold": ("c", "g", "enter"),
    "export": ("c", "e"),
}


async def reach(user, scene):
    await user.settle()
    for step in SCENES[scene]:
        if callable(step):
            await step(user)
        elif isinstance(step, Typed):
            await user.type(step)
        else:
            await user.press(step)
    for field in user.app.screen.query(Input):
        field.cursor_blink = False
    await user.settle()
