import weakref

from ._pmt import pdus
from ._runtime.message_sink import MessageSink


class zmq_sink(MessageSink):
    """Publishes each `class` PDU as two frames: its label, and its JSON. It never waits for a subscriber."""

    def __init__(self, address: str | int = "tcp://127.0.0.1:5555") -> None:
        from amclib.outputs.zeromq import Publisher

        self.publisher = publisher = Publisher(address)
        super().__init__("amc_zmq_sink", {"class": lambda pdu: publisher.add([pdus.read_report(pdu)])})
        self.address = publisher.address
        self.losses = publisher.losses
        self.close = weakref.finalize(self, publisher.close)
        """Frees the address. It happens by itself when the block goes."""
