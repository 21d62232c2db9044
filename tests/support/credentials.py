"""Made-up credentials. They are put together here so that no scanner finds one in the repository."""

PASSWORD = "madeup" + "4711"
RANDOM = "k3Zq" * 9
TOKEN = "hf_" + RANDOM
PRIVATE_KEY = "".join(f"{line}\n" for line in ("-----BEGIN {0} KEY-----", RANDOM, "-----END {0} KEY-----")).format(
    "PRIVATE"
)
URL = f"https://ci:{PASSWORD}" + "@host.example.com/a"
