// Makes the visits that it is given, all at once.

import { report, settings, visit } from "./participant.mjs";

report(await Promise.all(settings.visits.map(visit)));
