"""`c`: one C99 file. emx-onnx-cgen compiles the graph, and model.c.jinja gives it an interface."""

import math
import re
import unicodedata
from importlib import resources

import jinja2
import onnx

from ranvier_exporter.formats.duties import CASE, as_comment, common_duties
from ranvier_exporter.formats.source import Export, Source, distinct_name, for_one_row
from ranvier_trainer.extras import from_extra

_TYPES = {4: "float", 8: "double"}
# Left out are what could end a string or a comment, start one, or make a trigraph.
_UNSAFE = re.compile(rb"[^ !#-)+-.0->@-\[\]-~]")


def to_c(source: Source, name: str) -> Export:
    prefix = re.sub(r"^(?![a-z])", "model_", _identifier(name).lower()).rstrip("_")
    model, taken = for_one_row(source.model), set[str]()
    # Sorted as strcmp sorts. A C string cannot hold a NUL, so such a text is never asked for.
    codes = sorted(
        (index, text.encode(), code)
        for index, slot in enumerate(source.slots)
        if slot.categories
        for text, code in source.codes(slot).items()
        if "\0" not in text
    )
    duties = [f"Turn text into its code with {prefix}_category(). {CASE}"] if codes else []
    duties.append(f"Allow up to {_stack_kilobytes(model):,} KB of stack, and link with -lm.")
    environment = jinja2.Environment(
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"literal": _literal, "comment": _comment}
    template = resources.files(__package__).joinpath("model.c.jinja").read_text()
    text = environment.from_string(template).render(
        p=prefix,
        P=prefix.upper(),
        source=source,
        input_type=_TYPES[source.dtype.itemsize],
        result_type=_TYPES[source.output_dtype.itemsize],
        steps=math.prod(source.shape[:-1]),
        horizon=math.prod(source.output_shape[:-1]),
        inputs=[distinct_name(_identifier(slot.name).upper(), taken) for slot in source.slots],
        codes=[(at, text, "NAN" if code != code else int(code)) for at, text, code in codes],
        duties=as_comment(duties + common_duties(source)),
        graph=compile_graph(model),
    )
    return Export({"": text.encode()}, duties)


def compile_graph(model: onnx.ModelProto) -> str:
    """C for `static void run_graph(input, outputs...)`."""
    with from_extra("c", "exporting C"):
        from emx_onnx_cgen.compiler import Compiler, CompilerOptions
    # The zeros keep all temporaries off the heap, and all weights in the file.
    options = CompilerOptions(
        model_name="run_graph", large_temp_threshold_bytes=0, large_weight_threshold=0
    )
    code: str = Compiler(options).compile(model)
    for pattern, replacement in (
        # Nothing but the interface is visible to the linker, so several models can share a program.
        (r"^extern const .*\n", ""),
        (r"^_Bool run_graph_load\([^}]*}\n", ""),
        (r"^(?=const |void run_graph\()", "static "),
        # ISO C does not add `const` to a pointer to arrays by itself.
        (r"(?:(?<=\()|(?<=, ))(?=tmp\d+_\w+[,)])", "(void *)"),
    ):
        code = re.sub(pattern, replacement, code, flags=re.MULTILINE)
    return code.strip()


def _stack_kilobytes(model: onnx.ModelProto) -> int:
    """All temporaries at once, as a compiler that shares no space lays them out."""
    total = 0
    for value in onnx.shape_inference.infer_shapes(model, data_prop=True).graph.value_info:
        tensor = value.type.tensor_type
        size = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).itemsize
        total += 16 + size * math.prod(each.dim_value for each in tensor.shape.dim)
    return 4 + total // 1024


def _identifier(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9]+", "_", plain).strip("_")[:40]


def _literal(text: str | bytes) -> str:
    raw = text.encode() if isinstance(text, str) else text
    escaped = _UNSAFE.sub(lambda found: b"\\%03o" % found[0][0], raw)
    return f'"{escaped.decode()}"'


def _comment(line: str) -> str:
    """Safe within a block comment."""
    plain = line.encode("ascii", "backslashreplace").decode()
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", plain)
