// The photo under the marks.

import { svgElement } from "./dom.js";
import { request } from "./server.js";

/** Load it out of sight. `reveal` then puts it in the place of the last, or nothing if there is a `fault`. */
export async function loadPhoto(path, [width, height]) {
  const last = document.getElementById("photo");
  const image = svgElement("image", { x: -0.5, y: -0.5, width, height, preserveAspectRatio: "none" });
  let fault = "";
  try {
    const href = URL.createObjectURL(await request("GET", path));
    await new Promise((resolve, reject) => {
      image.onload = resolve;
      image.onerror = () => reject(new Error("The browser cannot show this photo. Reload the page."));
      image.setAttribute("href", href);
    });
  } catch (error) {
    if (error.kind === "stopped") throw error;
    fault = error.message;
  }
  function reveal() {
    URL.revokeObjectURL(last.getAttribute("href"));
    last.replaceWith(Object.assign(image, { id: "photo" }));
  }
  return { reveal, fault };
}
