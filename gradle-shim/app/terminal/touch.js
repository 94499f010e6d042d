// Scrolling by touch. A drag becomes turns of a wheel, for which xterm.js scrolls, reports the mouse or sends arrow
// keys, as the program has asked.
"use strict";

function scrollByTouch(terminal, area) {
  const TAP_PIXELS = 8;
  /** In pixels a millisecond. */
  const SLOWEST_GLIDE = 0.2;
  /** The share of its speed that a glide keeps over a millisecond. */
  const GLIDE_DECAY = 0.997;
  const RESTING_MILLIS = 100;
  let last, lastTime, isDrag, speed, pixels, glide;

  function scroll(distance) {
    const rowHeight = terminal.element.clientHeight / terminal.rows;
    for (pixels += distance; Math.abs(pixels) >= rowHeight; pixels -= Math.sign(pixels) * rowHeight) {
      const turn = { deltaY: Math.sign(pixels), deltaMode: WheelEvent.DOM_DELTA_LINE, cancelable: true };
      terminal.element.dispatchEvent(new WheelEvent("wheel", Object.assign(turn, last)));
    }
  }

  function glideOn(time) {
    const millis = Math.max(0, time - lastTime);
    lastTime = time;
    speed *= GLIDE_DECAY ** millis;
    if (Math.abs(speed) < SLOWEST_GLIDE) return;
    scroll(speed * millis);
    glide = requestAnimationFrame(glideOn);
  }

  const placeOf = ({ touches: [{ clientX, clientY }] }) => ({ clientX, clientY });

  area.addEventListener("touchstart", event => {
    event.stopPropagation();
    cancelAnimationFrame(glide);
    [last, lastTime, isDrag, speed, pixels] = [placeOf(event), event.timeStamp, false, 0, 0];
  }, true);

  area.addEventListener("touchmove", event => {
    event.stopPropagation();
    const distance = last.clientY - placeOf(event).clientY;
    isDrag = isDrag || Math.abs(distance) > TAP_PIXELS;
    if (!isDrag) return;
    speed = distance / Math.max(1, event.timeStamp - lastTime);
    [last, lastTime] = [placeOf(event), event.timeStamp];
    scroll(distance);
  }, true);

  area.addEventListener("touchend", event => {
    if (isDrag && event.timeStamp - lastTime < RESTING_MILLIS) glide = requestAnimationFrame(glideOn);
  }, true);
}
