# Arguments: a file, a function in it, and its keywords as JSON.
import importlib.util
import inspect
import json
import sys
from pathlib import Path

if __name__ == "__main__":
    file, name, keywords = Path(sys.argv[1]).absolute(), sys.argv[2], json.loads(sys.argv[3])
    sys.argv = [str(file)]
    top = file.parent
    while (top / "__init__.py").exists() and top.name.isidentifier():
        top = top.parent
    sys.path.insert(0, str(top))
    # Under its own name, worker processes can import it again to unpickle what it defines.
    own_name = ".".join(file.relative_to(top).with_suffix("").parts)
    if top != file.parent:
        sys.path.append(str(file.parent))
        module = importlib.import_module(own_name)
    else:
        spec = importlib.util.spec_from_file_location(own_name, file)
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(own_name, module)
        spec.loader.exec_module(module)
    result = getattr(module, name)(**keywords)
    if inspect.iscoroutine(result):
        import asyncio

        asyncio.run(result)
