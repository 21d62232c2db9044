# Arguments: a folder, then `hf TYPE REPOSITORY REVISION PATH` or `s3 BUCKET KEY`.
import asyncio
import fnmatch
import importlib.util
import os
import shutil
import signal
import ssl
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

CHUNK = 16 * 2**20
folder, source, address = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
env = os.environ
ignored = [pattern.strip() for pattern in env.get("IGNORE_PATTERNS", "").split(",") if pattern.strip()]


def setting(*names: str) -> str | None:
    return next((env[name] for name in names if env.get(name)), None)


def require(module: str, version: str) -> None:
    if importlib.util.find_spec(module) is None:
        site = f"{scratch}/site"
        subprocess.run([sys.executable, "-m", "pip", "install", "-qt", site, f"{module}=={version}"], check=True)
        sys.path.insert(0, site)


def trust_certificates() -> None:
    # Each client reads another variable, and a file of the job's image is not in this one.
    named = [env.pop(name) for name in list(env) if name == "SSL_CERT_FILE" or name.endswith("_CA_BUNDLE")]
    files = [Path(file) for file in {*named, ssl.get_default_verify_paths().cafile} if file and Path(file).is_file()]
    if files:
        env["SSL_CERT_FILE"] = env["REQUESTS_CA_BUNDLE"] = f"{scratch}/certificates.pem"
        Path(env["SSL_CERT_FILE"]).write_bytes(b"\n".join(file.read_bytes() for file in files))


def check_sizes(sizes: list[int]) -> None:
    if not sizes:
        raise FileNotFoundError("there are no files at this address")
    total, present = sum(sizes), sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    if total > shutil.disk_usage(folder).free + present:
        raise OSError(f"the volume is too small; give `{folder.name}` a `size` above {total // 2**30 + 1}Gi")
    print(f"downloading {len(sizes)} files, {total / 2**20:,.0f} MiB", flush=True)


def download_hub(kind: str, repo: str, revision: str, path: str) -> None:
    env.update(HF_HUB_OFFLINE="0", TRANSFORMERS_OFFLINE="0", HF_HUB_CACHE=scratch, HF_XET_CACHE=scratch)
    if not os.access(env.get("HF_HOME", env.get("HOME", "")), os.W_OK):
        env["HF_HOME"] = scratch
    require("huggingface_hub", "1.24.0")
    from huggingface_hub import HfApi  # type: ignore[import-not-found]
    from huggingface_hub.utils import filter_repo_objects  # type: ignore[import-not-found]

    hub = HfApi(token=setting("ACCESS_TOKEN"))
    info = hub.repo_info(repo, repo_type=kind, revision=revision, files_metadata=True)
    patterns = {"allow_patterns": [path, f"{path}/*"] if path else None, "ignore_patterns": ignored}
    check_sizes([file.size or 0 for file in filter_repo_objects(info.siblings, key=lambda f: f.rfilename, **patterns)])
    hub.snapshot_download(repo, repo_type=kind, revision=info.sha, local_dir=folder, max_workers=4, **patterns)
    shutil.rmtree(folder / ".cache/huggingface", ignore_errors=True)
    print(f"downloaded {repo} at {info.sha}")


def find_region(endpoint: str, bucket: str) -> str:
    # S3 names a bucket's region even when it refuses or redirects the request.
    url = endpoint.rstrip("/") if "://" in endpoint else f"https://{endpoint}"
    request = urllib.request.Request(f"{url}/{bucket}", method="HEAD")
    try:
        headers = urllib.request.urlopen(request, timeout=60).headers
    except urllib.error.HTTPError as refusal:
        headers = refusal.headers
    return str(headers.get("x-amz-bucket-region", "us-east-1"))


async def download_s3(bucket: str, key: str) -> None:
    require("opendal", "0.47.3")
    import opendal  # type: ignore[import-not-found]

    endpoint = setting("ENDPOINT", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
    region = setting("REGION", "AWS_REGION", "AWS_DEFAULT_REGION")
    options = {name.lower(): setting(name) for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "ROLE_ARN")}
    options.update(endpoint=endpoint, region=region or find_region(endpoint or "s3.amazonaws.com", bucket))
    if not options["access_key_id"]:
        del options["secret_access_key"]
    store = opendal.AsyncOperator("s3", bucket=bucket, **{name: value for name, value in options.items() if value})
    store = store.layer(opendal.layers.RetryLayer(max_times=5, jitter=True))
    prefix = f"{key.rstrip('/')}/".lstrip("/")
    sizes = {entry.path: entry.metadata.content_length async for entry in await store.list(prefix, recursive=True)}
    if not sizes and not key.endswith("/") and await store.exists(key):
        sizes, prefix = {key: (await store.stat(key)).content_length}, key[: key.rfind("/") + 1]
    names = [name for name in sizes if not any(fnmatch.fnmatch(name, pattern) for pattern in ["*/", *ignored])]
    check_sizes([sizes[name] for name in names])
    pending = iter(names)

    async def copy_files() -> None:
        for name in pending:
            file = folder / name[len(prefix) :]
            if not file.resolve().is_relative_to(folder.resolve()):
                raise ValueError(f"the key {name} leads out of the folder")
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("wb") as output:
                for offset in range(0, sizes[name], CHUNK):
                    output.write(await store.read(name, offset=offset, size=min(CHUNK, sizes[name] - offset)))

    await asyncio.gather(*(copy_files() for _ in range(8)))
    print(f"downloaded s3://{bucket}/{key}")


# The first process of a container ignores SIGTERM by default, and the job may run as another user.
signal.signal(signal.SIGTERM, lambda *_: os._exit(143))
os.umask(0)
try:
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        env["TMPDIR"] = scratch
        trust_certificates()
        if source == "hf":
            download_hub(*address)
        else:
            asyncio.run(download_s3(*address))
except Exception as error:
    sys.exit(f"traingen: the {folder.name} could not be downloaded: {error}")
