<?xml version="1.0" encoding="UTF-8"?>
<!-- The MIME type of .dcti files. A clip begins just as a picture does, so there is one type, and
     it is an image's because viewers list only those. -->
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="image/x-dctile">
    <comment>dctile image</comment>
    <glob pattern="*.dcti"/>
    <magic priority="50">
      <!-- The version follows the magic. It is below 8, which tells a frame from text. -->
      <match type="string" offset="0" value="DCTI\000" mask="0xfffffffff8"/>
    </magic>
  </mime-type>
</mime-info>
