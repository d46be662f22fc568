"""Publishing after the stream has ended.

GNU Radio tells a block's subscribers that it is done before it calls `stop()`, so they would miss what is published
from there. While the flowgraph runs, they are moved to a block that no scheduler owns, which tells them afterwards.
"""

from collections.abc import Iterator

import pmt
from gnuradio import gr

from .pdus import Pmt


def _subscribers(block: gr.basic_block, port: Pmt) -> Iterator[Pmt]:
    found = block.message_subscribers(port)
    return (pmt.nth(index, found) for index in range(pmt.length(found)))


class Relay:
    def __init__(self, owner: gr.basic_block, ports: list[Pmt]) -> None:
        self._ports = ports
        self._block = gr.basic_block("amc_relay", None, None)
        for port in ports:
            owner.message_port_register_out(port)
            self._block.message_port_register_out(port)
        self.publish = self._block.gateway.message_port_pub

    def is_connected(self, port: Pmt) -> bool:
        return not pmt.is_null(self._block.message_subscribers(port))

    def take_over(self, owner: gr.basic_block) -> None:
        self._move(owner, self._block)

    def hand_back(self, owner: gr.basic_block) -> None:
        if owner.detail().done():  # not so on lock(), which must not end the blocks downstream
            self._block.notify_msg_neighbors()
        self._move(self._block, owner)

    def _move(self, source: gr.basic_block, target: gr.basic_block) -> None:
        for port in self._ports:
            for subscriber in _subscribers(source, port):
                source.message_port_unsub(port, subscriber)
                target.message_port_sub(port, subscriber)
