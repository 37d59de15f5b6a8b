"""From source text to patch, with the measurement given: every module named heavy* costs a second."""

import base64
import subprocess
import sys
import tempfile
import types
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.airflow_ops.toolkit.plugins.module_utils.audit.sources import read_sources
from ansible_collections.airflow_ops.toolkit.plugins.plugin_utils.audit.host import Parse
from ansible_collections.airflow_ops.toolkit.plugins.plugin_utils.audit.moves import Plan
from ansible_collections.airflow_ops.toolkit.plugins.plugin_utils.audit.rewrite import move_imports, unified_diff

USE = "def work():\n    return heavy.x\n"


def plan_for(source, others=None, ran=(), helpers=()):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {"m.py": source, **(others or {})}.items():
            Path(folder, name).write_bytes(text if isinstance(text, bytes) else text.encode())
        modules = {name: f"{name}.py" for name in ("m", *helpers)}
        sources = read_sources(folder, list(modules.values()), [])
    seen = {"heavy": {"heavy": 1, "heavy2": 1}, "modules": modules}
    parse = Parse({"file": "dag.py", "status": "ok", "seconds": 2, "inspected": {"costs": seen}, "notes": {}}, set(ran))
    return Plan([parse], sources)


def patched(source):
    plan = plan_for(source)
    moves = [(each.facts, each.functions) for each in plan.moves().get("m.py", ())]
    after = move_imports(base64.b64decode(plan.sources["m.py"]["source"]), moves)
    return after if isinstance(source, bytes) else after.decode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            '# Licence\nimport os\n\n# Third party\nimport heavy  # pinned\n\n\ndef work():\n    """Doc."""\n'
            "    # First\n    return heavy.x\n",
            '# Licence\nimport os\n\n# Third party\n\n\ndef work():\n    """Doc."""\n    import heavy  # pinned\n\n'
            "    # First\n    return heavy.x\n",
        ),
        (
            "import os, heavy as h\ndef work(): return h.x  # short\n",
            "import os\ndef work():  # short\n    import heavy as h\n\n    return h.x\n",
        ),
        ("import os; import heavy\n" + USE, "import os\ndef work():\n    import heavy\n\n    return heavy.x\n"),
        (
            "from heavy import (\n    a,  # why\n    b,\n)\nclass A:\n\tasync def f(self):\n\t\treturn a\n"
            "def g():\n\treturn lambda: b\n",
            "class A:\n\tasync def f(self):\n\t\t# why\n\t\tfrom heavy import a\n\n\t\treturn a\n"
            "def g():\n\t# why\n\tfrom heavy import b\n\n\treturn lambda: b\n",
        ),
        (
            "import heavy.a\nimport heavy.b\ndef other(heavy):\n    return heavy\n" + USE,
            "def other(heavy):\n    return heavy\ndef work():\n    import heavy.a\n    import heavy.b\n\n"
            "    return heavy.x\n",
        ),
        (
            "import heavy\nglobals()['dag'] = 1\ndef outer():\n    def inner():\n        return heavy\n",
            "globals()['dag'] = 1\ndef outer():\n    def inner():\n        import heavy\n\n        return heavy\n",
        ),
    ],
)
def test_imports_move_and_the_layout_stays(before, after):
    assert patched(before) == after


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import heavy\nX = heavy.x\n", "top-level code on line 2"),
        ("import heavy\n@heavy.jit\ndef f(): pass\n", "a decorator"),
        ("import heavy\ndef f(x=heavy.x): pass\n", "a default"),
        ("import heavy\ndef f(x: heavy.X): pass\n", "an annotation"),
        ("import heavy\ndef f() -> 'list[heavy.X]': pass\n", "an annotation"),
        ("import heavy\nclass A(heavy.Base): pass\n", "top-level code"),
        ("import heavy\nf = lambda: heavy.x\n", "a lambda"),
        ("import heavy\n__all__ = ['heavy']\n", "__all__"),
        ("import heavy\ndef f():\n    global heavy\n    heavy = 1\n", "global"),
        ("import heavy\nheavy = None\n", "binds the same name"),
        ("import heavy\nimport heavy2 as heavy\n", "binds the same name"),
        ("import heavy.a as heavy\nimport heavy.b as heavy\n", "binds the same name"),
        ("import heavy\ndef f(text): return eval(text)\n", "eval()"),
        ("import heavy\ndef f(a): return heavy.call(**locals())\n", "locals()"),
        ("try:\n    import heavy\nexcept ImportError:\n    pass\n", "inside an if, try"),
        ("import heavy  # noqa: F401\n", "side effects"),
        ("import heavy2\n", "side effects"),
        ("from heavy2 import *\n", "star import"),
        ("from heavy2 import a, heavy\nX = a\n", "top-level code"),
    ],
)
def test_what_is_unsafe_to_move_stays_with_its_reason(source, reason):
    plan = plan_for(source + USE)
    assert plan.moves() == {}
    assert reason in plan.imports["m.py"][0].stays_because


def test_a_file_too_deep_to_walk_is_left_alone():
    assert plan_for("import heavy\n" + " >> ".join("a" * 2000) + "\n" + USE).moves() == {}


def test_a_function_that_runs_while_parsing_keeps_its_import():
    (found,) = plan_for("import heavy\n@decorated\n" + USE, ran=[("m.py", 2, "work")]).imports["m.py"]
    assert (found.moves, found.needed) == (False, True)


@pytest.mark.parametrize(
    ("others", "moves"),
    [
        ({"o.py": "def task():\n    from m import heavy\n"}, False),
        ({"o.py": "import pkg.m as alias\nalias.heavy.x\n"}, False),
        ({"o.py": "from . import m\ngetattr(m, name)\n"}, False),
        ({"o.py": "patch('pkg.m.heavy')\n"}, False),
        ({"o.py": "from m import *\nheavy.x\n"}, False),
        ({"o.py": "from m import *\n", "p.py": "from o import heavy\n"}, False),
        ({"o.py": "from m import *\nwork()\n"}, True),
        ({"o.py": "import heavy, m\nm.work(heavy.x)\n"}, True),
    ],
)
def test_a_name_that_another_file_takes_stays(others, moves):
    assert bool(plan_for("import heavy\n" + USE, others).moves()) is moves


@pytest.mark.parametrize(
    ("top_level", "moves"),
    [
        ("X = heavy.x", True),
        ("os.environ['MODE'] = heavy.x", False),
        ("heavy.configure()", False),
        ("import heavy.plugin  # noqa: F401", False),
        ("@heavy.register\ndef handler(): pass", False),
        ("class Plugin(heavy.Base): pass", True),
    ],
)
def test_a_heavy_helper_is_imported_late_unless_importing_it_does_something(top_level, moves):
    source = "import helper\ndef work():\n    return helper.X\n"
    plan = plan_for(source, {"helper.py": f"import heavy\n{top_level}\n"}, helpers=["helper"])
    assert list(plan.moves()) == ["m.py"] * moves


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace("    ", "\t").encode(),
        lambda text: ("# coding: latin-1\n" + text).encode("latin-1"),
    ],
)
def test_git_applies_the_patch_however_the_file_was_saved(saved, tmp_path):
    before = saved("import heavy\nimport os\n\n\ndef work():\n    return heavy.x, 'é'\n")
    after = saved("import os\n\n\ndef work():\n    import heavy\n\n    return heavy.x, 'é'\n")
    file = tmp_path / "dags" / "my dág.py"
    file.parent.mkdir()
    file.write_bytes(before)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    subprocess.run(
        ["git", "apply"], input=unified_diff(file.name, before, patched(before)), cwd=file.parent, check=True
    )
    assert file.read_bytes() == after


BODIES = [
    "def F():\n    return heavy.x\n",
    "def F(): 'doc'; return heavy.x\n",
    "def F(heavy=None):\n    return heavy\n",
    "def F():\n    'doc'\n\n    # note\n    return [heavy.x for _ in 'ab']\n",
    "def F():\n    return [heavy for heavy in 'ab'], heavy.x\n",
    "def F():\n    def inner(x=heavy.x):\n        return x, y\n    return inner()\n",
    "def F():\n    class A:\n        value = y\n        def get(self): return heavy.x\n    return A.value, A().get()\n",
    "def F():\n    import os as heavy\n    return heavy.sep, y\n",
    "def F():\n    try:\n        return f'{y}'\n    except KeyError as heavy:\n        return heavy\n",
    "F = lambda: y\n",
]


@given(st.lists(st.sampled_from(BODIES), min_size=1, max_size=4), st.sampled_from(["\n", "; ", "  # kept\n\n"]))
def test_patched_functions_give_the_same_results_and_no_comment_is_lost(bodies, between):
    source = f"import heavy{between}from heavy2 import y\n"
    source += "".join(body.replace("F", f"f{number}") for number, body in enumerate(bodies))

    def results(text):
        space = {}
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(sys.modules, "heavy", types.SimpleNamespace(x=1))
            patch.setitem(sys.modules, "heavy2", types.SimpleNamespace(y=2))
            exec(text, space)
            return [(space[f"f{number}"](), space[f"f{number}"].__doc__) for number in range(len(bodies))]

    after = patched(source)
    assert results(after) == results(source)
    assert after.count("#") >= source.count("#")
