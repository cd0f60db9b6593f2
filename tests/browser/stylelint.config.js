export default {
  extends: "stylelint-config-recommended",
  // Rules are grouped by the part of the page that they style.
  rules: { "no-descending-specificity": null },
};
