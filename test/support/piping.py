"""Serialized messages through the decoder, the pipeline and the encoders, as both ends take them."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation
from support import messages

from quat_gpu_node.batch import Want
from quat_gpu_node.compute import open_device
from quat_gpu_node.health.counters import Connection
from quat_gpu_node.messages import Decoder, describe
from quat_gpu_node.outputs.corrected import corrected_extras
from quat_gpu_node.outputs.topics import encode, outputs_for
from quat_gpu_node.pipeline import Collector, Pipeline
from quat_gpu_node.pipeline.tf_input import transform_decoder
from quat_gpu_node.settings import from_keywords

MS = 10**6


def turn(*degrees):
    return Rotation.from_euler("xyz", degrees, degrees=True)


def degrees(batches):
    return np.degrees(np.concatenate([batch.result.rpy for batch in batches]))


def stamps(batches):
    """In milliseconds."""
    return [stamp // MS for batch in batches for stamp in batch.samples.stamp_ns.tolist()]


@cache
def tf_decoder():
    return transform_decoder(messages.definition(messages.TF))


class Rig:
    def __init__(self, types, lookback=None, **settings):
        self.pipeline = Pipeline(
            from_keywords({"topics": list(types), **settings}), open_device("auto"), lookback
        )
        self._decoders, self._collectors, self._batches = {}, {}, []
        for topic, type_name in types.items():
            definition = messages.definition(type_name)
            self._decoders[topic] = Decoder(definition, extras=corrected_extras(describe(definition)))
            self._collectors[topic] = Collector(Want.ALL, batches=self._batches)
            self.pipeline.add(topic, self._decoders[topic].source, self._collectors[topic], definition)
        for pair in self.pipeline.settings.tf_pairs:
            self.pipeline.add_pair(pair, Collector(Want.ALL, batches=self._batches))

    def delivered(self):
        """The batches since the last call."""
        batches, self._batches[:] = self._batches.copy(), []
        return batches

    def send(self, topic, serialized, log_time_ns=None):
        self.pipeline.process(topic, self._decoders[topic].decode(messages.block(serialized, log_time_ns)))
        return self.delivered()

    def receive(self, topic, serialized, log_time_ns):
        self.pipeline.receive(topic, serialized, log_time_ns)
        return self.delivered()

    def send_static(self, *transforms, log_time_ns=0):
        self.pipeline.tf.receive_static(tf_decoder(), [messages.tf(transforms)], [log_time_ns])
        return self.delivered()

    def send_moving(self, stamp_ns, *transforms, log_time_ns=None):
        log_time_ns = stamp_ns if log_time_ns is None else log_time_ns
        self.pipeline.tf.receive_moving(tf_decoder(), [messages.tf(transforms, stamp_ns)], [log_time_ns])
        return self.delivered()

    def expire(self, now_ns):
        self.pipeline.expire(now_ns)
        return self.delivered()

    def status(self, topic):
        return self.pipeline.report(topic, named=True, connection=Connection(1)).status

    def finding(self, topic, code):
        (finding,) = (finding for finding in self.status(topic).findings if finding.code == code)
        return finding

    def published(self, topic, name, serialized):
        """One output's messages, as rosbags reads them."""
        (output,) = [output for output in outputs_for(self._decoders[topic].source) if output.name == name]
        self._collectors[topic].corrected = True
        store = messages.typestore()
        batches = self.send(topic, serialized)
        encoded = [raw for batch in batches for raw in encode(output, batch)[0].tolist()]
        decoded = [store.deserialize_cdr(raw, output.type_name) for raw in encoded]
        assert [bytes(store.serialize_cdr(message, output.type_name)) for message in decoded] == encoded
        return decoded
