"""GPU models: how their nodes are labelled, what pods ask for, and how MIG can cut them."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from traingen.catalog.versions import load_data

NVIDIA_RESOURCE = "nvidia.com/gpu"


class Card(NamedTuple):
    """Its nodes have the label `label`=`product`. `mig` gives the slices that one card has under each profile."""

    name: str
    label: str
    product: str | None
    resource: str
    gigabytes: int | None
    mig: Mapping[str, int]


def unnamed_card(vendor: str = "nvidia") -> Card:
    """Any card of a vendor."""
    row = load_data("gpus")["vendors"][vendor]
    return Card("", row["label"], None, row["resource"], None, {})


@cache
def cards() -> dict[str, Card]:
    data, base = load_data("gpus"), unnamed_card()
    return {
        name: base._replace(
            name=name, product=row["product"], gigabytes=row["gigabytes"], mig=data["mig"].get(row.get("mig"), {})
        )
        for name, row in data["cards"].items()
    }


def card_for_product(product: str) -> Card | None:
    """The card whose nodes have this value of `nvidia.com/gpu.product`."""
    return next((card for card in cards().values() if card.product == product), None)


def most_mps_clients() -> int:
    return int(load_data("gpus")["mostMpsClients"])
