"""A board's heartbeat in words that say what to do."""

from host.wire.messages import Health, Link

_WIFI = {
    Link.UP: "WiFi joined.",
    Link.TRYING: "WiFi is not joined yet.",
    Link.NOT_FOUND: "WiFi network not found. Check its name, and that it is on 2.4 GHz and in reach.",
    Link.REFUSED: "WiFi refused the board. Check the password.",
    Link.SILENT: "WiFi gave no address. Check the signal and the router's DHCP.",
}
_GATEWAY = {
    Link.UP: "Gateway answering.",
    Link.NOT_FOUND: "The gateway's name does not resolve. Check it, or give its IP address.",
}
_GATEWAY_SILENT = "The gateway does not answer. Start it with this site, and let UDP through to it."
_BROKER = {
    Link.UP: "Broker connected.",
    Link.NOT_FOUND: "The broker's name does not resolve. Check it, or give its IP address.",
    Link.REFUSED: "The broker refused the board. Check the user and the password.",
}
_BROKER_SILENT = "The broker does not answer. Check its address and port."
_NOTHING_HEARD = "No advert heard yet. Hold a tag near the board."


def diagnose(health: Health) -> list[tuple[bool, str]]:
    """Whether each part works, and a sentence on it. What rests on WiFi is left out while that is down."""
    findings = [(True, "Scanning.") if health.adverts else (False, _NOTHING_HEARD)]
    if health.wifi:
        findings.append((health.wifi == Link.UP, _WIFI[health.wifi]))
    if health.wifi == Link.UP and health.gateway:
        findings.append((health.gateway == Link.UP, _GATEWAY.get(health.gateway, _GATEWAY_SILENT)))
    if health.wifi == Link.UP and health.broker:
        findings.append((health.broker == Link.UP, _BROKER.get(health.broker, _BROKER_SILENT)))
    if health.drops:
        findings.append((False, f"It had no room for {health.drops} adverts. Slow the tags down, or spread them out."))
    return findings
