"""YAML as people type it: ``1e5`` is a number, and a repeated key is an error."""

import re
from pathlib import Path
from typing import Any

import yaml

_FLOAT = "tag:yaml.org,2002:float"


class _Loader(yaml.SafeLoader):
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return node

    def construct_number(self, node: Any) -> float:
        number = self.construct_yaml_float(node)
        return int(number) if "e" in node.value.lower() and number.is_integer() else number


_Loader.add_implicit_resolver(_FLOAT, re.compile(r"[-+]?(\d[\d_]*\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789"))
_Loader.add_constructor(_FLOAT, _Loader.construct_number)


def read_yaml(path: Path) -> Any:
    with path.open("rb") as file:
        return yaml.load(file, _Loader)
