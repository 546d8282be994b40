/* What a graph must keep while it is being recorded. */
#ifndef CUDALUA_RUNTIME_STREAM_CAPTURE_H
#define CUDALUA_RUNTIME_STREAM_CAPTURE_H

#include "runtime/memory/buffer.h"

typedef struct Recording Recording;

/* Pins the buffer for the graph's life; each replay is ordered as this access. */
Status recording_use(Recording *recording, const Access *access);

/* Takes over one reference to `thing`, which it releases with the graph, or at once on failure. */
Status recording_hold(Recording *recording, void *thing, void (*release)(void *thing));

/* A hook's failure is the replay's. Hold its `data` separately. */
typedef Status ReplayHook(void *data, Stream *stream);

/* Runs `hook` once each replay's accesses are ordered. It must not wait for the stream. */
Status recording_before_replay(Recording *recording, ReplayHook *hook, void *data);

/* Runs `hook` after each replay is queued, even if an earlier hook has failed. */
Status recording_after_replay(Recording *recording, ReplayHook *hook, void *data);

/* A part's own state for one graph; it is closed with the graph. */
Attachment **recording_attachments(Recording *recording);

/* The rest is for the graph itself. */
Status recording_create(Recording **out);
void recording_free(Recording *recording); /* accepts NULL */

/* Merges the accesses, so that a replay costs as much as its arrays, not as its launches. */
void recording_finish(Recording *recording);

/* Put these around the launch of the graph. */
Status recording_begin_replay(const Recording *recording, Stream *stream);
Status recording_end_replay(const Recording *recording, Stream *stream);

#endif
