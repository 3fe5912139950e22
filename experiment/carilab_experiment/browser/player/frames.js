// The screen's refreshes. What is changed in one frame's callback has been painted when the next one begins.

export const nextFrame = () => new Promise(requestAnimationFrame);

/** In milliseconds: the mean of the intervals near the median, since some browsers round each stamp. */
export async function measureFrame() {
  const intervals = [];
  for (let last = await nextFrame(); intervals.length < 30;) {
    const now = await nextFrame();
    intervals.push(Math.max(now - last, 0.1));
    last = now;
  }
  const median = intervals.sort((one, other) => one - other)[intervals.length / 2];
  const usual = intervals.filter((interval) => Math.abs(interval - median) <= median / 3);
  return usual.reduce((sum, interval) => sum + interval) / usual.length;
}
