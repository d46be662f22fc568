import weakref
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from gnuradio import gr

from amclib.errors import first_line, require_number, require_rate
from amclib.records.tuning import Tuning

from ._pmt import pdus
from ._runtime.lifetime import KeptByFlowgraph
from ._runtime.log import log
from ._runtime.message_sink import MessageSink
from ._runtime.tuning_tracker import TuningTracker

if TYPE_CHECKING:
    from amclib.outputs.sigmf_annotator import Annotator
    from amclib.outputs.sigmf_recorder import Recorder


class sigmf_sink(gr.hier_block2):
    """Records its stream, with an annotation for each signal on `class`. Give it the stream that the scanner gets.

    With `annotate_only` it takes no stream, and adds to the annotations of the recording at `path`.
    A block with a stream input stops with its stream and would miss the last reports, so this is a hierarchical block.
    """

    def __init__(
        self,
        path: str,
        samp_rate: float = 1,
        center_freq: float = 0,
        annotate_only: bool = False,
        overwrite: bool = False,
        live: bool = False,
    ) -> None:
        from amclib.outputs.sigmf_annotator import RecordingAnnotator
        from amclib.outputs.sigmf_recorder import Recorder

        streams = 0 if annotate_only else 1
        inputs = gr.io_signature(streams, streams, gr.sizeof_gr_complex * streams)
        super().__init__("amc_sigmf_sink", inputs, gr.io_signature(0, 0, 0))
        tuning = Tuning(require_rate("samp_rate", samp_rate), require_number("center_freq", center_freq))
        file, self._writer = Path(path).expanduser(), None
        if annotate_only:
            files: Annotator = RecordingAnnotator(file)
        else:
            files = recorder = Recorder(file, tuning, bool(overwrite), bool(live))
            self._writer = StreamWriter(recorder)
            self.connect(self, self._writer)
        self._annotator = _ReportWriter(files)
        self.losses = self._annotator.losses = files.losses
        self.close = weakref.finalize(self, files.close)
        """Closes the files. They are complete whenever the flowgraph has stopped, with or without this."""
        self.message_port_register_hier_in("class")
        self.msg_connect(self, "class", self._annotator, "class")

    def set_samp_rate(self, samp_rate: float) -> None:
        if self._writer:
            self._writer.tuning_tracker.set_samp_rate(samp_rate)

    def set_center_freq(self, center_freq: float) -> None:
        if self._writer:
            self._writer.tuning_tracker.set_center_freq(center_freq)


class StreamWriter(KeptByFlowgraph, gr.sync_block):
    """Consumes its samples even when the disk fails, so that the rest of the flowgraph goes on."""

    def __init__(self, recorder: "Recorder") -> None:
        super().__init__("amc_sigmf_writer", [np.complex64], None)
        self._recorder, self.tuning_tracker = recorder, TuningTracker(recorder, recorder.live)

    def start(self) -> bool:
        self.tuning_tracker.start()
        return True

    def work(self, input_items: list[np.ndarray], _output_items: list[np.ndarray]) -> int:
        try:
            self.tuning_tracker.follow(self, input_items[0])
        except Exception as error:  # an exception in work() would leave the flowgraph hanging
            self._recorder.losses.add(len(input_items[0]), "samples", first_line(error))
        return len(input_items[0])

    def stop(self) -> bool:
        try:
            self._recorder.finish()
        except Exception as error:  # an exception in stop() would abort the process
            log.error("%s couldn't finish: %s", self.name(), first_line(error))
        return True


class _ReportWriter(MessageSink):
    def __init__(self, files: "Annotator") -> None:
        super().__init__("amc_sigmf_annotator", {"class": lambda pdu: files.add([pdus.read_report(pdu)])})
        self._files = files

    def start(self) -> bool:
        self._files.restart()
        return super().start()

    def flush(self) -> None:
        self._files.save()
