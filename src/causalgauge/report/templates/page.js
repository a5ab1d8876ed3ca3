"use strict";
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const whenReady = (start) => document.addEventListener("DOMContentLoaded", start);

// Users' names reach the page only as text nodes.
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Set before the body is read, so that the panels which it hides are never laid out.
document.documentElement.classList.add("live");

whenReady(() => {
  const [button, system] = [byId("theme"), matchMedia("(prefers-color-scheme: dark)")];
  const root = document.documentElement.dataset;
  const isDark = () => (root.theme ? root.theme === "dark" : system.matches);
  const mark = () => button.setAttribute("aria-pressed", isDark());
  button.addEventListener("click", () => {
    root.theme = isDark() ? "light" : "dark";
    mark();
  });
  system.addEventListener("change", mark);
  mark();
});
